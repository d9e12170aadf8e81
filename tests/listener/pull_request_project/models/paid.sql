{{ config(materialized='ephemeral') }}
select * from {{ source('shop', 'orders') }} where status = 'paid'
