name: CI
on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0} # The compatibility tests build earlier releases.
      - uses: mamba-org/setup-micromamba@v2
      - run: .github/in-debian .ci/run

  release:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
      IMAGE_REGISTRY: ${{ vars.IMAGE_REGISTRY }}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: .github/in-debian ./dev release
      - name: Publish
        run: |
          version=${GITHUB_REF_NAME#v}
          files=build/release/leasekeeper-$version
          test -f "$files.tgz" # The tag is the chart's version.

          registry=${IMAGE_REGISTRY:?set this variable of the repository to the host of the container registry that takes its token}
          image=$registry/${GITHUB_REPOSITORY,,}:$version
          podman login "$registry" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          podman manifest create both
          for architecture in amd64 arm64; do
            podman manifest add both "docker-archive:$files-image-$architecture.tar"
          done
          podman manifest push --all both "docker://$image"

          awk -v heading="## $version" '/^## / {keep = $0 == heading; next} keep' CHANGELOG.md >notes.md
          printf '\nThe image is %s\n' "$image" >>notes.md
          gh release create "$GITHUB_REF_NAME" build/release/* --notes-file notes.md
