{{ config(materialized='incremental') }}

select id, ssn as tax_code from {{ ref('stg_customers') }}
{% if is_incremental() %}
where id > (select max(id) from {{ this }})
{% endif %}
