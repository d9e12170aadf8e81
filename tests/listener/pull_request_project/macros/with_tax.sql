{% macro with_tax(amount) %}{{ amount }} * 1.25{% endmacro %}
