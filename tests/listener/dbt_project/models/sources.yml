version: 2
sources:
  - name: shop
    tables:
      - name: orders
