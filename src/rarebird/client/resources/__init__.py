"""The methods of `Client`, in one class for each resource of the REST API."""
