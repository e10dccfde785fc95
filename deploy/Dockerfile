# One image for the scheduler, the workers and the client, which must all have the same versions.
# From the repository's root:  docker build -f deploy/Dockerfile -t dtopics:3.0.0 .
FROM python:3.11-slim

WORKDIR /src
COPY pyproject.toml README.md requirements.lock ./
COPY dtopics dtopics
RUN pip install --no-cache-dir --constraint requirements.lock ".[s3]" \
    && useradd --create-home --uid 1000 dtopics \
    && install -d -o dtopics -g dtopics /data

# The package's folder is read-only to this user, so compiled kernels are kept elsewhere.
ENV NUMBA_CACHE_DIR=/tmp/numba OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
USER 1000:1000
WORKDIR /data
CMD ["dtopics", "--help"]
