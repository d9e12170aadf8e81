{{ config(alias='customer_revenue') }}

select customers.name as customer, sum(orders.paid) as total
from {{ ref('placed_orders') }} as orders
join {{ ref('stg_customers') }} as customers on customers.id = orders.order_id
group by 1
