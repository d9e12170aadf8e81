{{ config(materialized='table') }}
select sum(amount) as total from {{ ref('recent') }} where 1 = 1
