name: shop
profile: tests

flags:
  send_anonymous_usage_stats: false
