-- How many paid invoices have two events, three, and so on.
SELECT events, count(*) AS instances
FROM (
    SELECT instance, count(*) AS events
    FROM correlation_instances('log')
    WHERE rule = 'invoice_id = paid_invoice'
    GROUP BY instance
)
GROUP BY events
ORDER BY events;
