{{ config(materialized='table') }}
select
    o.id,
    cast(o.day as integer) as day,
    {{ with_tax('o.amount') }} as gross,
    c.country,
    o.status
from {{ ref('paid') }} as o
join {{ source('shop', 'customers') }} as c on c.id = o.customer_id
