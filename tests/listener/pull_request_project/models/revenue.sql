{{ config(materialized='table') }}
with sales as (select * from {{ ref('sales') }})
select day, sum(gross) as total from sales group by 1
