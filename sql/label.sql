-- The order process, whose ids are handed from step to step: how many cases have each size.
SELECT events, count(*) AS cases
FROM (
    SELECT case_id, count(*) AS events
    FROM label_cases('log', 'quote_id OR order_id OR shipment_id OR invoice_id OR invoice_id = paid_invoice')
    WHERE case_id IS NOT NULL
    GROUP BY case_id
)
GROUP BY events
ORDER BY events;
