-- One schema serves SQLite and PostgreSQL. Times are microseconds since 1970.
-- Ids are version 7 UUIDs, so they sort by age.

-- +goose Up

-- The one row names this store. Its blobs are kept under that name, so a sweep never
-- removes those of another store that shares the bucket.
CREATE TABLE store (
    id           TEXT NOT NULL,
    -- 1 once the blobs have a place. A process that is given another place is then refused.
    blobs_placed BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE dataset (
    id         TEXT PRIMARY KEY,
    owner      TEXT NOT NULL,
    name       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    manifest   TEXT NOT NULL
);
CREATE INDEX dataset_by_owner ON dataset (owner, id);

CREATE TABLE job (
    id              TEXT PRIMARY KEY,
    owner           TEXT NOT NULL,
    kind            TEXT NOT NULL,
    status          TEXT NOT NULL,
    -- The place in the queue. Owners take turns.
    turn            BIGINT NOT NULL,
    -- Only the worker that was handed this epoch may change the row.
    epoch           BIGINT NOT NULL DEFAULT 0,
    -- River's id for the current epoch, until the job ends.
    delivery        BIGINT,
    lease_until     BIGINT,
    -- How many workers died or fell silent while running it.
    losses          BIGINT NOT NULL DEFAULT 0,
    stage           TEXT NOT NULL DEFAULT '',
    fraction        DOUBLE PRECISION NOT NULL DEFAULT 0,
    error_code      TEXT NOT NULL DEFAULT '',
    error_message   TEXT NOT NULL DEFAULT '',
    created_at      BIGINT NOT NULL,
    started_at      BIGINT,
    finished_at     BIGINT,
    idempotency_key TEXT,
    fingerprint     TEXT NOT NULL,
    terms           TEXT NOT NULL,
    summary         TEXT,
    manifest        TEXT
);
CREATE INDEX job_by_owner ON job (owner, id);
CREATE INDEX job_by_status ON job (owner, status, id);
CREATE INDEX job_by_delivery ON job (delivery) WHERE delivery IS NOT NULL;
CREATE INDEX job_queue ON job (turn) WHERE status = 'queued';
CREATE INDEX job_queue_by_owner ON job (owner, turn) WHERE status = 'queued';
CREATE UNIQUE INDEX job_by_key ON job (owner, idempotency_key) WHERE idempotency_key IS NOT NULL;

-- Every dataset that a job reads, including masks, weights and dictionaries.
CREATE TABLE job_input (
    job_id     TEXT NOT NULL REFERENCES job (id) ON DELETE CASCADE,
    dataset_id TEXT NOT NULL REFERENCES dataset (id),
    PRIMARY KEY (job_id, dataset_id)
);
CREATE INDEX job_input_by_dataset ON job_input (dataset_id);

CREATE TABLE blob (
    id        TEXT PRIMARY KEY,
    -- The dataset or job that it belongs to.
    record_id TEXT NOT NULL,
    owner     TEXT NOT NULL,
    size      BIGINT NOT NULL,
    checksum  BIGINT NOT NULL,
    -- The bytes of a small result. Other blobs are files or objects.
    data      BYTEA
);
CREATE INDEX blob_by_record ON blob (record_id);
CREATE INDEX blob_by_owner ON blob (owner, size);

CREATE TABLE worker (
    id          TEXT PRIMARY KEY,
    memory      BIGINT NOT NULL,
    queue       TEXT NOT NULL,
    lease_until BIGINT NOT NULL
);
