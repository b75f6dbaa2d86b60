FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION=dev
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o dist/icad ./cmd/icad
RUN mkdir dist/empty

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /src/dist/icad /usr/local/bin/icad
# A new volume takes its owner from this folder.
COPY --from=build --chown=65532:65532 /src/dist/empty /data
USER 65532:65532
# icad serves this address only with tokens. Make one first: docker run -v icad:/data IMAGE token OWNER
ENV ICAD_LISTEN=0.0.0.0:8080 ICAD_DATA_DIR=/data ICAD_TOKENS_FILE=/data/tokens ICAD_LOG_FORMAT=json
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=15s --timeout=6s --start-period=30s CMD ["icad", "health"]
ENTRYPOINT ["icad"]
CMD ["serve"]
