# reel's programs for the CPU, in /usr/bin. Apptainer can run the image too: see docs/guides/install.md.
ARG BASE=debian:12-slim
FROM $BASE AS build
ARG REEL_MPI=ON
WORKDIR /reel
COPY . .
RUN scripts/setup dpkg-dev file \
 && scripts/build -DREEL_TESTS=OFF -DREEL_BENCH=OFF all \
 && cpack --config build/CPackConfig.cmake -G DEB

# No user, home folder or entry point is set: Apptainer runs as the caller, in the caller's folder.
FROM $BASE
COPY --from=build /reel/build/packages/*.deb /tmp/
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y /tmp/*.deb \
 && rm -rf /tmp/*.deb /var/lib/apt/lists/*
WORKDIR /data
CMD ["reel-train", "--help"]
