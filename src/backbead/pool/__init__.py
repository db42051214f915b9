"""Frame maths on pictures of the weld pool."""
