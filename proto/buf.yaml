version: v2
lint:
  use:
    - STANDARD
  # As in Google's API guide, a method returns its resource, or Empty, rather than a wrapper around it.
  except:
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_RESPONSE_STANDARD_NAME
  # The names in gateway.proto are released.
  ignore_only:
    RPC_REQUEST_STANDARD_NAME:
      - rarebird/v1/gateway.proto
    SERVICE_SUFFIX:
      - rarebird/v1/gateway.proto
