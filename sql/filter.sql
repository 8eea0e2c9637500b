-- The filter step of RF-GraP in standard SQL: the rules whose value ratio reaches alpha, 0.01.
-- It needs none of unbraid's functions, and also runs in DuckDB. List your own columns in `cells`.
WITH cells AS (
    SELECT 1 AS position, 'time' AS attribute, trim("time") AS val FROM log
    UNION ALL SELECT 2, 'activity', trim("activity") FROM log
    UNION ALL SELECT 3, 'system', trim("system") FROM log
    UNION ALL SELECT 4, 'customer', trim("customer") FROM log
    UNION ALL SELECT 5, 'quote_id', trim("quote_id") FROM log
    UNION ALL SELECT 6, 'order_id', trim("order_id") FROM log
    UNION ALL SELECT 7, 'shipment_id', trim("shipment_id") FROM log
    UNION ALL SELECT 8, 'invoice_id', trim("invoice_id") FROM log
    UNION ALL SELECT 9, 'paid_invoice', trim("paid_invoice") FROM log
    UNION ALL SELECT 10, 'amount', trim("amount") FROM log
),
frequencies AS (
    SELECT position, attribute, val, count(*) AS n
    FROM cells
    WHERE val <> ''
    GROUP BY position, attribute, val
),
attributes AS (
    SELECT attribute, count(*) AS distinct_values, sum(n) AS non_null
    FROM frequencies
    GROUP BY attribute
),
shared AS (
    SELECT a.attribute AS one, b.attribute AS other, count(*) AS shared_values
    FROM frequencies a
    JOIN frequencies b ON a.val = b.val AND a.position < b.position
    GROUP BY a.attribute, b.attribute
),
candidates AS (
    SELECT attribute AS candidate, CAST(distinct_values AS DOUBLE PRECISION) / non_null AS value_ratio
    FROM attributes
    UNION ALL
    SELECT one || ' = ' || other,
        CAST(shared_values AS DOUBLE PRECISION) / greatest(a.distinct_values, b.distinct_values)
    FROM shared
    JOIN attributes a ON a.attribute = one
    JOIN attributes b ON b.attribute = other
)
SELECT candidate, value_ratio FROM candidates WHERE value_ratio >= 0.01 ORDER BY candidate;
