# What the web team promises of its sessions, in the Open Data Contract Standard.
apiVersion: v3.1.0
kind: DataContract
id: web-sessions
name: Web sessions
version: 1.2.0
status: active
servers: [{server: lake, type: custom, catalog: lake, schema: curated}]
schema:
- name: sessions
  properties:
  - {name: session_id, required: true, unique: true}
  - {name: pages, logicalTypeOptions: {minimum: 1}}
  - {name: landing_page, required: true}
