"""AdminService: keys, the audit log, backups and project removal; and periodic maintenance."""
