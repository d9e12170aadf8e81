{{ config(materialized='incremental', incremental_strategy='merge', unique_key='id') }}
select id, amount, day from {{ source('shop', 'orders') }} where 1 = 1
{% if is_incremental() %} and day >= (select max(day) from {{ this }}) {% endif %}
