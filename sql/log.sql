-- The table that the other scripts read. Run them from the project's root:
--   unbraid sql -f sql/log.sql -f sql/rules.sql
-- Every column is text, so that an id such as 007 keeps its zeros.
CREATE EXTERNAL TABLE log (
    time VARCHAR, activity VARCHAR, system VARCHAR, customer VARCHAR, quote_id VARCHAR,
    order_id VARCHAR, shipment_id VARCHAR, invoice_id VARCHAR, paid_invoice VARCHAR, amount VARCHAR
)
STORED AS CSV LOCATION 'examples/order-to-cash.csv' OPTIONS ('format.has_header' 'true');
