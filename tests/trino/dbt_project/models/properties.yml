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
        data_tests:
          - not_null
          - accepted_values:
              arguments: {values: [0], quote: false}
              config: {severity: warn}

exposures:
  - name: revenue_board
    label: Revenue board
    type: dashboard
    description: Read every Monday
    owner:
      name: bob
    depends_on:
      - ref('revenue')
