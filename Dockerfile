# The binary is static because the shim runs inside the controller's image, which may have no C library.

FROM debian:12-slim AS libraries
RUN apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    ccache cmake dpkg-dev g++ meson ninja-build pkg-config \
    libboost1.81-dev libcxxopts-dev libre2-dev libssl-dev libyaml-cpp-dev libyaml-dev nlohmann-json3-dev >/dev/null
COPY packaging/static-libraries.sh /usr/local/bin/
RUN static-libraries.sh

FROM libraries AS build
ARG MESON_OPTIONS
ENV LANG=C.UTF-8
WORKDIR /leasekeeper
COPY meson.build meson_options.txt ./
COPY packaging packaging
COPY src src
RUN --mount=type=cache,target=/root/.cache/ccache \
    meson setup build -Dprefer_static=true -Dstatic=true $MESON_OPTIONS && ninja -C build -j "$(nproc)"

FROM scratch
LABEL org.opencontainers.image.title="leasekeeper" \
      org.opencontainers.image.description="Holds a Kubernetes Lease for a controller, and pauses or restarts it" \
      org.opencontainers.image.version="0.1.0" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /leasekeeper/build/leasekeeper /leasekeeper
USER 65532:65532
EXPOSE 4040
ENTRYPOINT ["/leasekeeper"]
