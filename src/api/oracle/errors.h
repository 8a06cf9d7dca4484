/* errors.h: Oracle's error keys. Its Java library throws the javax.jms class that one names. */
#pragma once

/* clang-format off */
/*    key, name on the wire, HTTP status, javax.jms class without "Exception" */
#define HF_ORACLE_KEYS(X)                                                                              \
    X(BAD_ANTI_CSRF,            "badAntiCsrf",                       400, NULL)                        \
    X(BAD_CONTENT_TYPE,         "badContentType",                    400, NULL)                        \
    X(NO_CONTENT_TYPE,          "noContentType",                     400, NULL)                        \
    X(BAD_PARAMETER,            "badParameter",                      400, NULL)                        \
    X(BAD_PROPERTY,             "badProperty",                       400, NULL)                        \
    X(BAD_SELECTOR,             "badSelector",                       400, "InvalidSelector")           \
    X(BAD_BROWSER_SELECTOR,     "badParameter",                      400, "InvalidSelector")           \
    X(FORBIDDEN_PARAMETER,      "forbiddenParameter",                400, NULL)                        \
    X(MISSING_PARAMETER,        "missingParameter",                  400, NULL)                        \
    X(INVALID_PATH,             "invalidPath",                       400, NULL)                        \
    X(MALFORMED_ACCEPT,         "malformedAcceptHeader",             400, NULL)                        \
    X(MALFORMED_LISTENER,       "malformedListener",                 400, NULL)                        \
    X(MULTIPLE_DESTINATIONS,    "multipleDestinations",              400, NULL)                        \
    X(NO_DESTINATION_FOR_CONSUMER, "noDestinationForConsumer",       400, "InvalidDestination")        \
    X(DISALLOWED_LOOKUP,        "disallowedSubscriptionLookup",      400, NULL)                        \
    X(LOCAL_MODE_NON_TOPIC,     "localModeNonTopic",                 400, NULL)                        \
    X(SUBSCRIPTION_NON_TOPIC,   "subscriptionNonTopic",              400, "InvalidDestination")        \
    X(DURABLE_ON_TEMPORARY,     "durableSubscriberOnTemporaryTopic", 400, "InvalidDestination")        \
    X(CLIENT_ID_FAILURE,        "clientIdFailure",                   400, "InvalidClientID")           \
    X(CLIENT_ID_UNSETTABLE,     "clientIdUnsettable",                400, "IllegalState")              \
    X(NO_CONNECTION_PARAMETER,  "connectionParameterNotFound",       400, "IllegalState")              \
    X(NO_SESSION_PARAMETER,     "sessionParameterNotFound",          400, "IllegalState")              \
    X(NO_DESTINATION_PARAMETER, "destinationParameterNotFound",      400, "InvalidDestination")        \
    X(NO_SUBSCRIPTION_PARAMETER, "subscriptionParameterNotFound",    400, "InvalidDestination")        \
    X(NO_NAMESPACE,             "nonexistentNamespace",              400, NULL)                        \
    X(INSTANCE_CHANGED,         "serviceInstanceChanged",            400, NULL)                        \
    X(RECEIVE_EXISTS,           "receiveIdAlreadyExists",            400, NULL)                        \
    X(VERIFY_NO_TOKEN,          "messagePushListenerVerificationNoToken",          400, NULL)          \
    X(VERIFY_CONNECTION_FAILED, "messagePushListenerVerificationConnectionFailed", 400, NULL)          \
    X(VERIFY_ERROR_RESPONSE,    "messagePushListenerVerificationErrorResponse",    400, NULL)          \
    X(VERIFY_BAD_RESPONSE,      "messagePushListenerVerificationBadResponse",      400, NULL)          \
    X(VERIFY_EXCEPTION,         "messagePushListenerVerificationException",        400, NULL)          \
    X(MAX_CONNECTIONS,          "maxConnectionsReached",             400, "ResourceAllocation")        \
    X(MAX_QUEUES,               "maxQueuesReached",                  400, "ResourceAllocation")        \
    X(MAX_TOPICS,               "maxTopicsReached",                  400, "ResourceAllocation")        \
    X(MAX_SUBSCRIPTIONS,        "maxDurableSubscriptionsReached",    400, "ResourceAllocation")        \
    X(MAX_TEMPORARIES,          "maxTempDestinationsOnConnectionReached",    400, "ResourceAllocation") \
    X(MAX_MESSAGES,             "maxMessagesOnTargetDestinationReached",     400, "ResourceAllocation") \
    X(MAX_MESSAGE_BYTES,        "maxMessageBytesOnTargetDestinationReached", 400, "ResourceAllocation") \
    X(BODY_TOO_LARGE,           "messageBodyTooLarge",               400, NULL)                        \
    X(HEADERS_TOO_LARGE,        "messageHeadersTooLarge",            400, NULL)                        \
    X(TTL_TOO_LARGE,            "timeToLiveTooLarge",                400, NULL)                        \
    X(TIMEOUT_TOO_LARGE,        "timeoutTooLarge",                   400, NULL)                        \
    /* Two calls give these keys with 400, not 404. */                                                 \
    X(NO_SESSION_400,           "sessionNotFound",                   400, "IllegalState")              \
    X(NO_DESTINATION_400,       "destinationNotFound",               400, "InvalidDestination")        \
    X(ADMIN_REQUIRED,           "adminRequired",                     403, "JMSSecurity")               \
    X(WORKER_REQUIRED,          "workerRequired",                    403, "JMSSecurity")               \
    X(NO_ROLES,                 "noRoles",                           403, "JMSSecurity")               \
    X(NO_CONNECTION,            "connectionNotFound",                404, "IllegalState")              \
    X(NO_SESSION,               "sessionNotFound",                   404, "IllegalState")              \
    X(NO_PRODUCER,              "producerNotFound",                  404, "IllegalState")              \
    X(NO_CONSUMER,              "consumerNotFound",                  404, "IllegalState")              \
    X(NO_BROWSER,               "queueBrowserNotFound",              404, "IllegalState")              \
    X(NO_DESTINATION,           "destinationNotFound",               404, "InvalidDestination")        \
    X(NO_LISTENER,              "listenerNotFound",                  404, NULL)                        \
    X(NO_CONTEXT,               "messagingContextNotFound",          404, NULL)                        \
    X(NO_RECEIVE,               "receiveIdNotFound",                 404, NULL)                        \
    X(NO_SUBSCRIPTION,          "subscriptionNotFound",              404, "InvalidDestination")        \
    X(NO_SUBSCRIPTION_FULL,     "subscriptionNotFoundFull",          404, "InvalidDestination")        \
    X(METHOD_NOT_ALLOWED,       "methodNotAllowed",                  405, NULL)                        \
    X(UNACCEPTABLE,             "unacceptable",                      406, NULL)                        \
    X(CONNECTION_EXISTS,        "connectionAlreadyExists",           409, NULL)                        \
    X(SESSION_EXISTS,           "sessionAlreadyExists",              409, NULL)                        \
    X(PRODUCER_EXISTS,          "producerAlreadyExists",             409, NULL)                        \
    X(CONSUMER_EXISTS,          "consumerAlreadyExists",             409, NULL)                        \
    X(BROWSER_EXISTS,           "queueBrowserAlreadyExists",         409, NULL)                        \
    X(DESTINATION_EXISTS,       "destinationAlreadyExists",          409, NULL)                        \
    X(LISTENER_EXISTS,          "listenerAlreadyExists",             409, NULL)                        \
    X(CONNECTION_INTERRUPTED,   "connectionInterrupted",             500, "IllegalState")              \
    X(OPERATION_FAILED,         "operationFailed",                   500, NULL)                        \
    X(ILLEGAL_STATE,            "operationFailed",                   500, "IllegalState")              \
    X(NO_RESOURCES,             "operationFailed",                   500, "ResourceAllocation")        \
    X(ROLLED_BACK,              "operationFailed",                   500, "TransactionRolledBack")     \
    /* Oracle has no key for these. They keep the status of the broker's own error. */                 \
    X(UNAUTHORIZED,             "operationFailed",                   0,   "JMSSecurity")               \
    X(OUTCOME_UNKNOWN,          "outcomeUnknown",                    0,   NULL)                        \
    X(OTHER,                    "operationFailed",                   0,   NULL)

#define HF_AS_KEY(key, ...) HF_OC_##key,
typedef enum {
    HF_OC_BY_CODE, /* Whichever suits the error's code. */
    HF_ORACLE_KEYS(HF_AS_KEY)
    HF_OC_KEY_COUNT
} hf_oracle_key;
#undef HF_AS_KEY
/* clang-format on */
