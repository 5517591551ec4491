# Settings come from a file named .env beside this one. See docs/production.md.
name: cachewatch

x-cachewatch: &cachewatch
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 30s
  env_file: .env
  environment:
    CACHEWATCH_DATABASE_URL: postgres://cachewatch@postgres:5432/cachewatch
    # Apart from the URL, so that it may hold any character.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    CACHEWATCH_BROKER_URL: redis://valkey:6379/0
    CACHEWATCH_SECRET_KEY: ${CACHEWATCH_SECRET_KEY:?set it in .env}
    CACHEWATCH_BASE_URL: ${CACHEWATCH_BASE_URL:?set it in .env}
  depends_on:
    postgres:
      condition: service_healthy
    valkey:
      condition: service_healthy

services:
  web:
    <<: *cachewatch
    command: web --host 0.0.0.0
    ports:
      - 127.0.0.1:8000:8000

  # These two serve no HTTP. The web service's health check speaks for them.
  worker:
    <<: *cachewatch
    command: worker
    healthcheck:
      disable: true

  beat:
    <<: *cachewatch
    command: beat
    healthcheck:
      disable: true

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: cachewatch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username cachewatch
      interval: 5s
      retries: 20

  # Pending work is in PostgreSQL, so the broker keeps nothing on disk.
  valkey:
    image: valkey/valkey:8
    restart: unless-stopped
    command: [valkey-server, --save, ""]
    healthcheck:
      test: valkey-cli ping
      interval: 5s

volumes:
  postgres:
