# The demo on the services that a team would run. Its passwords are public: see docs/guides/containers.md.
name: lakegraph

x-lakegraph: &lakegraph
  build:
    context: ..
    dockerfile: docker/Dockerfile
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes:
    - demo:/var/lib/lakegraph
    - ./stack/lakegraph.toml:/var/lib/lakegraph/lakegraph.toml:ro
    - ./stack/seed.py:/opt/seed.py:ro

services:
  lakegraph:
    <<: *lakegraph
    # In Keycloak's network, localhost:8080 is the issuer here just as it is in the browser.
    network_mode: service:keycloak
    # Longer than server.shutdown_seconds.
    stop_grace_period: 30s
    depends_on:
      seed: {condition: service_completed_successfully}
      keycloak: {condition: service_healthy, restart: true}

  files:
    <<: *lakegraph
    entrypoint: [python, /opt/seed.py, files]
    network_mode: none
    healthcheck: {disable: true}

  listener:
    <<: *lakegraph
    entrypoint: [python, /opt/seed.py, listener]
    healthcheck: {disable: true}
    depends_on:
      files: {condition: service_completed_successfully}
      postgresql: {condition: service_healthy}

  seed:
    <<: *lakegraph
    entrypoint: [python, /opt/seed.py, load]
    network_mode: service:keycloak
    healthcheck: {disable: true}
    depends_on:
      keycloak: {condition: service_healthy}
      postgresql: {condition: service_healthy}
      trino: {condition: service_healthy}
      valkey: {condition: service_healthy}

  keycloak:
    image: keycloak/keycloak:26.4
    command: [start-dev, --import-realm]
    environment:
      KC_HOSTNAME: http://localhost:8080
      KC_BOOTSTRAP_ADMIN_USERNAME: keycloak
      KC_BOOTSTRAP_ADMIN_PASSWORD: keycloak
    ports:
      - 127.0.0.1:8080:8080
      # The gateway's.
      - 127.0.0.1:8000:8000
    volumes:
      - keycloak:/opt/keycloak/data
      - ./stack/lakegraph-realm.json:/opt/keycloak/data/import/lakegraph-realm.json:ro
    healthcheck:
      # The image has no HTTP client.
      test:
        - CMD
        - bash
        - -c
        - >-
          exec 3<>/dev/tcp/127.0.0.1/8080
          && printf 'GET /realms/lakegraph HTTP/1.0\r\nHost: localhost:8080\r\n\r\n' >&3
          && read -r _ status _ <&3 && [ "$$status" = 200 ]
      interval: 5s
      start_period: 3m

  trino:
    image: trinodb/trino:434
    # Its heap is a share of this.
    mem_limit: 3g
    ports:
      - 127.0.0.1:8443:8443
    volumes:
      - demo:/var/lib/lakegraph
      - ./stack/trino/config.properties:/etc/trino/config.properties:ro
      - ./stack/trino/access-control.properties:/etc/trino/access-control.properties:ro
      - ./stack/trino/rules.json:/etc/trino/rules.json:ro
      - ./stack/trino/catalog:/etc/trino/catalog:ro
    healthcheck:
      test: [CMD, /usr/lib/trino/bin/health-check]
      interval: 5s
      start_period: 3m
    depends_on:
      listener: {condition: service_completed_successfully}
      keycloak: {condition: service_healthy}

  postgresql:
    image: postgres:18
    environment:
      POSTGRES_USER: lakegraph
      POSTGRES_PASSWORD: lakegraph
    volumes:
      - store:/var/lib/postgresql
    healthcheck:
      # Over TCP, which the server that only sets the database up does not listen on.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=lakegraph]
      interval: 2s
      start_period: 1m

  valkey:
    image: valkey/valkey:8
    # It holds nothing that needs to outlive it.
    command: [valkey-server, --save, "", --maxmemory, 128mb, --maxmemory-policy, allkeys-lru]
    healthcheck:
      test: [CMD, valkey-cli, ping]
      interval: 2s
      start_period: 1m

volumes:
  demo:
  keycloak:
  store:
