version: 2
sources:
  - name: shop
    tables:
      - name: orders
      - name: customers
models:
  - name: sales
    config:
      meta:
        owner: "@sales"
  - name: revenue
    config:
      meta:
        owner: fay
exposures:
  - name: weekly
    type: dashboard
    owner:
      name: finance
    depends_on:
      - ref('revenue')
