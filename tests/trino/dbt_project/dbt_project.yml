name: shop
profile: tests

flags:
  send_anonymous_usage_stats: false

models:
  shop:
    staging:
      +materialized: view
      +tags: [staging]
    intermediate:
      +materialized: ephemeral
    marts:
      +materialized: table
