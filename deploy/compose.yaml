# Put agents.py in deploy/agents/, and the secrets and model keys in deploy/.env.
name: agentconsole

x-console: &console
  build: { context: .., dockerfile: deploy/Dockerfile }
  init: true
  env_file: .env
  environment:
    AGENTCONSOLE_AGENTS: /agents/agents.py
    AGENTCONSOLE_PUBLIC_URL: ${AGENTCONSOLE_PUBLIC_URL:-http://localhost:8000}
    AGENTCONSOLE_SECRET_KEY: ${AGENTCONSOLE_SECRET_KEY:?make one with openssl rand -hex 32}
    DATABASE_URL: postgres://agentconsole:${POSTGRES_PASSWORD}@postgres/agentconsole
    REDIS_URL: redis://redis/0
  volumes: ["./agents:/agents:ro"]
  restart: unless-stopped
  stop_grace_period: 35s # longer than AGENTCONSOLE_DRAIN_SECONDS
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_started }

services:
  web:
    <<: *console
    command: [serve, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s

  worker:
    <<: *console
    command: [worker]
    deploy: { replicas: 2 }

  migrate:
    <<: *console
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: agentconsole
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
    volumes: ["postgres:/var/lib/postgresql/data"]
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, agentconsole]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    command: [redis-server, --save, ""] # it carries only hints, so it stores nothing
    restart: unless-stopped

volumes:
  postgres:
