select id as order_id, amount as gross, placed_at, ship_to.city
from {{ source('raw', 'orders') }}
