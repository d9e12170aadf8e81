# The shop's vocabulary. `lakegraph apply` reads files like this one.
glossary:
- {name: Customer, description: Someone who has placed an order., synonyms: [Buyer], stewards: ["group:data-platform"]}
- name: Customer lifetime value
  parent: Customer
  description: All that one customer has paid, **before refunds**.
  synonyms: [CLV]
  relatedTerms: [Revenue]
  stewards: ["group:analytics"]
- {name: Contact details, parent: Customer, description: How to reach a customer. They are personal data.}
- {name: Revenue, description: What paid orders bring in., stewards: ["group:finance"]}
- {name: Gross sales, parent: Revenue, description: "What was charged, with tax.", relatedTerms: [Money back]}
- {name: Money back, parent: Revenue, description: What was paid back for returned goods.}
domains:
- {name: Commerce, description: All that the shop buys and sells., stewards: ["group:data-platform"]}
- {name: Sales, parent: Commerce, description: Orders and what they earn.}
- {name: Purchasing, parent: Commerce, description: Suppliers and stock.}
- {name: Customer care, description: Who the customers are and how to reach them.}
properties:
- {name: Service level, type: TEXT, description: How soon a failure is mended., allowedValues: [Gold, Silver, Bronze]}
- {name: Kept for years, type: NUMBER, description: How long rows are kept.}
- {name: Regions, type: TEXT, multiple: true, description: Where the rows come from.}
- {name: Next review, type: DATE}
entities:
- name: lake.curated.customers
  terms: [Customer]
  domain: Customer care
  properties: {Service level: Silver, Regions: [AT, FR, PT]}
- {name: lake.curated.customers.email, terms: [Contact details], owners: ["group:marketing"]}
- name: lake.marts.customer_value
  terms: [Customer]
  properties: {Service level: Gold, Kept for years: 7}
- {name: lake.marts.customer_value.lifetime_value, terms: [Customer lifetime value]}
- {name: lake.marts.daily_revenue.revenue, terms: [Gross sales]}
- {name: lake.raw.suppliers, domain: Purchasing, owners: ["group:finance"]}
- {name: lake.raw.suppliers.company, description: As it is written on invoices.}
- name: lake.raw.returns
  description: Goods that came back, and what was paid for them.
  terms: [Money back]
  owners: ["group:finance"]
