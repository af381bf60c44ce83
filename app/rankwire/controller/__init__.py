"""The controller: reconciles each job's objects, addresses and termination, and the webhook's certificate."""
