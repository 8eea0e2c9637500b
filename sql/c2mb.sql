-- One rule, verified apart for the events of each month.
SELECT month, figures['instances'] AS instances, figures['correlated'] AS correlated
FROM (
    SELECT substr(time, 1, 7) AS month, c2mb(invoice_id, paid_invoice) AS figures
    FROM log
    GROUP BY month
)
ORDER BY month;
