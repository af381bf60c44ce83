"""The job model that the controller and the commands share: `JobSnapshot`, and the `JobStatus` computed from it."""
