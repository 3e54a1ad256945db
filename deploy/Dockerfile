# One image for the service, the head and the workers: Ray needs the same Python on all of them.
FROM python:3.14-slim-trixie

# wget is for health checks, both Compose's and KubeRay's. LightGBM needs libgomp1.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --user-group --home-dir /var/lib/itemtune/home itemtune \
    && install -d -o itemtune -g itemtune \
       /var/lib/itemtune/home /var/lib/itemtune/store /var/cache/itemtune

RUN --mount=target=/source python -m venv /opt/itemtune \
    && /opt/itemtune/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && ln -s /opt/itemtune/bin/itemtune /usr/local/bin/itemtune
COPY --chmod=755 deploy/ray /usr/local/bin/ray

USER 1000:1000
WORKDIR /var/lib/itemtune/home
ENV ITEMTUNE_HOME=/var/lib/itemtune/home NUMBA_CACHE_DIR=/var/cache/itemtune
# Compiles the kernels. A worker on another kind of CPU compiles its own as it starts.
RUN /opt/itemtune/bin/python -c "from itemtune_workers.tasks.dispatch import warm_up_worker; warm_up_worker()"

EXPOSE 8000 8265
CMD ["itemtune", "serve"]
