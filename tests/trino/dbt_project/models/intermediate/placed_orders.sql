select order_id, gross as paid, city
from {{ ref('stg_orders') }}
where placed_at is not null
