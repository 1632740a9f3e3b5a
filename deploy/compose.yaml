# PostgreSQL and the four roles, against a Temporal cluster of yours. See docs/operations.md.
name: surety

x-role: &role
  image: surety
  pull_policy: never
  restart: unless-stopped
  read_only: true
  tmpfs: ['/tmp:exec']
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  # Longer than any connector's timeout, so that a send in flight gets its reply recorded.
  stop_grace_period: 6m
  configs: [{ source: surety, target: /srv/surety/surety.yaml }]
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:9460/readyz').then((it) => process.exit(it.ok ? 0 : 1))"]
    interval: 10s
    start_period: 1m

x-temporal: &temporal
  TEMPORAL_ADDRESS: ${TEMPORAL_ADDRESS:?Name the Temporal cluster as host:port}
  TEMPORAL_NAMESPACE: ${TEMPORAL_NAMESPACE:-default}
  # Each of these is passed on only if it is set.
  SURETY_TEMPORAL_HTTP_ADDRESS:
  TEMPORAL_API_KEY:
  TEMPORAL_TLS:
  TEMPORAL_TLS_SERVER_NAME:
  TEMPORAL_TLS_SERVER_CA_CERT_DATA:
  TEMPORAL_TLS_CLIENT_CERT_DATA:
  TEMPORAL_TLS_CLIENT_KEY_DATA:

x-trusted: &trusted { source: trusted, target: /srv/surety/.surety/keys/trusted.json }

x-connectors: &connectors connectors:/var/lib/surety/connectors

# A volume of each container's own, so that the verifier never reads what an orchestrator fetched.
x-git-cache: &git-cache /srv/surety/.surety/git

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a password}
      LEDGER_PASSWORD: ${LEDGER_PASSWORD:?Choose a password of letters and digits}
      LEDGER_READ_PASSWORD: ${LEDGER_READ_PASSWORD:?Choose a password of letters and digits}
    volumes: ['ledger:/var/lib/postgresql/data', './roles.sql:/docker-entrypoint-initdb.d/roles.sql:ro']
    networks: [ledger]
    healthcheck: { test: [CMD, pg_isready, -h, 127.0.0.1], interval: 5s }

  api:
    <<: *role
    # The other roles run the image that this builds.
    build: ..
    command: [serve, api]
    depends_on: { postgres: { condition: service_healthy } }
    ports: ['127.0.0.1:7420:7420']
    environment:
      <<: *temporal
      LEDGER_URL: postgres://surety:${LEDGER_PASSWORD}@postgres/surety
      SURETY_DIGEST_SECRET:
    secrets: [*trusted, { source: api, target: /srv/surety/.surety/keys/api.jwk }]
    volumes: ['store:/var/lib/surety/store', 'proofs:/var/lib/surety/proofs']
    networks: [default, ledger]

  orchestrator:
    <<: *role
    command: [serve, orchestrator]
    depends_on: { postgres: { condition: service_healthy } }
    deploy: { replicas: 2 }
    # Connectors' write credentials go here.
    environment:
      <<: *temporal
      LEDGER_URL: postgres://surety:${LEDGER_PASSWORD}@postgres/surety
      SURETY_DIGEST_SECRET:
    secrets: [*trusted, { source: orchestrator, target: /srv/surety/.surety/keys/orchestrator.jwk }]
    volumes: ['store:/var/lib/surety/store', *connectors, *git-cache]
    networks: [default, ledger]

  verifier:
    <<: *role
    command: [serve, verifier]
    depends_on: { api: { condition: service_healthy } }
    deploy: { replicas: 2 }
    # Connectors' read credentials go here.
    environment:
      <<: *temporal
      LEDGER_READ_URL: postgres://surety_verifier:${LEDGER_READ_PASSWORD}@postgres/surety
    secrets: [*trusted, { source: verifier, target: /srv/surety/.surety/keys/verifier.jwk }]
    volumes: [*connectors, *git-cache]
    networks: [default, ledger]

  runner:
    <<: *role
    command: [serve, runner]
    environment: *temporal
    secrets: [*trusted, { source: runner, target: /srv/surety/.surety/keys/runner.jwk }]
    volumes: ['store:/var/lib/surety/store']
    networks: [checks]

configs:
  surety: { file: ./surety.yaml }

secrets:
  trusted: { file: .surety/keys/trusted.json }
  api: { file: .surety/keys/api.jwk }
  orchestrator: { file: .surety/keys/orchestrator.jwk }
  verifier: { file: .surety/keys/verifier.jwk }
  runner: { file: .surety/keys/runner.jwk }

networks:
  checks:
  ledger: { internal: true }

volumes:
  connectors:
  ledger:
  proofs:
  store:
