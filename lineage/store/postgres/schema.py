"""The tables of a store, made in the first schema of the connection's `search_path`."""

from lineage.store.format import FORMAT_VERSION

# Writers share this lock, and `gc` takes it whole. The table's id keeps the stores of one database apart.
STORE_LOCK = "'lineage_rows'::regclass::oid::bigint"
OVERTAKEN = "LN001"

CREATE = f"""
SELECT pg_advisory_xact_lock(hashtextextended('lineage: create tables', 0));

CREATE TABLE IF NOT EXISTS lineage_rows (key text COLLATE "C" PRIMARY KEY, value bytea NOT NULL);
CREATE TABLE IF NOT EXISTS lineage_leases (
    name text COLLATE "C" PRIMARY KEY, owner text NOT NULL, expires timestamptz NOT NULL);
CREATE TABLE IF NOT EXISTS lineage_heartbeats (owner text PRIMARY KEY, expires timestamptz NOT NULL);
CREATE TABLE IF NOT EXISTS lineage_format AS SELECT {FORMAT_VERSION} AS version;

CREATE OR REPLACE FUNCTION lineage_write(
    guard_keys text[], guard_values bytea[], keys text[], vals bytea[], is_put boolean[], deletes text[],
    is_repeat boolean
) RETURNS TABLE (taken_key text, taken_value bytea)
-- Plans are kept, and one made while the table was small must not go on reading all of it.
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    present bytea;
BEGIN
    IF current_setting('transaction_isolation') != 'read committed' THEN
        RAISE 'its role needs default_transaction_isolation = ''read committed''';
    END IF;
    PERFORM pg_advisory_xact_lock_shared({STORE_LOCK});
    FOR i IN 1 .. cardinality(guard_keys) LOOP
        -- A row lock would not cover a row that is still to be made.
        PERFORM pg_advisory_xact_lock(hashtextextended(guard_keys[i], {STORE_LOCK}));
        present := (SELECT value FROM lineage_rows WHERE key = guard_keys[i]);
        -- A write whose answer was lost may have gone through.
        IF present IS DISTINCT FROM guard_values[i]
            AND NOT (is_repeat AND coalesce(present = vals[array_position(keys, guard_keys[i])], false)) THEN
            RAISE SQLSTATE '{OVERTAKEN}';
        END IF;
    END LOOP;
    -- In one order for all writers, and without locking the many rows that are right already.
    INSERT INTO lineage_rows
        SELECT k, v FROM unnest(keys, vals, is_put) AS given (k, v, put)
        WHERE (SELECT true FROM lineage_rows WHERE key = k AND (NOT put OR value = v)) IS NULL ORDER BY k
        ON CONFLICT (key) DO UPDATE SET value = excluded.value
        WHERE is_put[array_position(keys, excluded.key)];
    DELETE FROM lineage_rows WHERE key = ANY (deletes);
    RETURN QUERY SELECT k, first FROM unnest(keys, vals, is_put) AS given (k, v, put),
        LATERAL (SELECT value AS first FROM lineage_rows WHERE key = k LIMIT 1) AS stored
        WHERE NOT put AND first != v;
END $$;
"""
