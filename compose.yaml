# The sample shop and a verifier that reaches it as http://target:8080. See docs/ci.md.
name: e2e-verification

x-service: &service
  build:
    context: .
    args:
      BASE_IMAGE: ${BASE_IMAGE:-debian:bookworm-slim}
      SOURCE_SHA: ${SOURCE_SHA:-unknown}
  # Sample credentials: the shop makes its administrator from them, and the verifier logs in with them.
  environment:
    E2E_ADMIN_ID: sample-admin
    E2E_ADMIN_PASSWORD: sample-compose-pass
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  target:
    <<: *service
    command: [demo, --serve, --host, 0.0.0.0, --port, "8080"]
    ports: ["127.0.0.1:18080:8080"]
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8080), 2)"]
      interval: 2s
      timeout: 5s
      retries: 30

  verifier:
    <<: *service
    command: [all, --config, examples/docker.project.json, --target-mode, same-network, --run-dir, /evidence/run]
    depends_on:
      target: {condition: service_healthy}
    extra_hosts: ["host.docker.internal:host-gateway"]
    volumes: ["evidence:/evidence"]
    shm_size: 1gb
    stop_grace_period: 2m  # Time to remove test data after SIGTERM.

volumes:
  evidence:
