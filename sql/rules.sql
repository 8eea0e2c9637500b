-- The interesting rules of the log, with the longest instances first.
SELECT rule, kind, instances, round(correlated::DOUBLE / instances, 1) AS events_each
FROM correlation_rules('log', 0.01, 0.5)
ORDER BY events_each DESC, rule;
