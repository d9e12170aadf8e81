sources:
  - name: raw
    tables:
      - name: orders
  - name: crm
    schema: curated
    tables:
      - name: people
        identifier: customers
        description: One row for each customer

groups:
  - name: finance
    owner:
      name: accountants

models:
  - name: stg_orders
    columns:
      - name: order_id
        data_tests: [not_null]
      - name: placed_at
        data_tests:
          - not_null:
              config: {severity: warn}
  - name: stg_customers
    columns:
      - name: ssn
        description: Social security number
        config:
          tags: [pii]
  - name: revenue
    description: What each customer has paid
    config:
      group: finance
      tags: [daily]
      meta:
        owner: ann
        layer: gold
    columns:
      - name: total
        description: In euros
        config:
          tags: [money]

exposures:
  - name: revenue_board
    label: Revenue board
    type: dashboard
    description: Read every Monday
    owner:
      name: bob
    depends_on:
      - ref('revenue')
