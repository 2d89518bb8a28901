"""What all results share: storage, the report's page, and export. It knows no verb."""
