# One image for every service. docker-compose.yml sets each service's command.
FROM python:3.14-slim-trixie AS build
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
WORKDIR /source
COPY . .
RUN UV_NO_CACHE=1 sh deploy/install.sh /opt/rarebird

FROM python:3.14-slim-trixie
# A new volume inherits the owner of the directory that it is mounted on.
RUN useradd --uid 10001 --user-group --home-dir /tmp --no-create-home rarebird \
    && install --directory --owner rarebird --group rarebird /data
COPY --from=build /opt/rarebird /opt/rarebird
ENV PATH=/opt/rarebird/bin:$PATH \
    GRPC_VERBOSITY=NONE \
    OPENBLAS_NUM_THREADS=1 \
    RAREBIRD_HOME=/data
USER rarebird
WORKDIR /data
CMD ["rarebird", "--help"]
