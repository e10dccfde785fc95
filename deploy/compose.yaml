# A scheduler and any number of workers on one machine. From the repository's root:
#
#   docker compose -f deploy/compose.yaml up --build --detach --scale worker=4
#   CONTACT=you@example.org docker compose -f deploy/compose.yaml run --rm client
#
# The scheduler's port runs any code sent to it, so it is not published at all: the client runs
# inside the network. The dashboard is published on loopback only.
name: dtopics

x-common: &common
  image: dtopics:3.0.0
  # The image is built here. One of the same name in a registry would be a stranger's.
  pull_policy: never
  init: true
  volumes:
    - data:/data

services:
  scheduler:
    <<: *common
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [dask, scheduler, --port=8786, "--dashboard-address=:8787"]
    ports:
      - 127.0.0.1:8787:8787
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8787/health")
      interval: 5s
      start_period: 30s
    restart: unless-stopped

  worker:
    <<: *common
    command:
      - dask
      - worker
      - tcp://scheduler:8786
      - --nthreads=${WORKER_THREADS:-2}
      - --memory-limit=${WORKER_MEMORY:-8GiB}
      - --no-dashboard
    deploy:
      replicas: 2
    depends_on:
      scheduler:
        condition: service_healthy
    restart: unless-stopped

  client:
    <<: *common
    profiles: [client]
    command:
      - dtopics
      - wikipedia
      - --langs=${LANGS:-en,fr}
      - --contact=${CONTACT:-}
      - --out=/data/wikipedia
      - --scheduler=tcp://scheduler:8786
    # Not on the workers: `run` would scale them back to `replicas`.
    depends_on:
      scheduler:
        condition: service_healthy

volumes:
  data:
