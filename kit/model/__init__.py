"""The values that all layers share: records, verdicts, purls, versions, licences and the policy."""
