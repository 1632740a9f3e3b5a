# One image for every role. See docs/operations.md.
FROM node:22-bookworm AS build
WORKDIR /opt/surety
COPY package.json package-lock.json tsconfig.json ./
COPY scripts scripts
COPY src src
# `npm ci` also compiles the code and bundles the workflow.
RUN npm ci --no-audit --no-fund && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o node -g node /srv/surety /srv/surety/.surety/git \
        /var/lib/surety/store /var/lib/surety/connectors /var/lib/surety/proofs \
    && ln -s /opt/surety/dist/cli/main.js /usr/local/bin/surety
COPY --from=build /opt/surety/package.json /opt/surety/
COPY --from=build /opt/surety/node_modules /opt/surety/node_modules
COPY --from=build /opt/surety/dist /opt/surety/dist
COPY templates /opt/surety/templates
ENV NODE_ENV=production
# The image's "node" user, by number so that an orchestrator can confirm that it is not root.
USER 1000:1000
WORKDIR /srv/surety
EXPOSE 7420 9460
# tini reaps what check commands and git leave behind. The flag keeps Node's optimised code through quiet moments.
ENTRYPOINT ["tini", "--", "node", "--no-memory-reducer", "/usr/local/bin/surety"]
CMD ["--help"]
