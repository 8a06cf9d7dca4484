/* destinations.h: going through the queues or the stores within the caller's reach. */
#pragma once

#include "api/sap/request.h"
#include "core/queue.h"

/* Whether it both takes and delivers messages. */
bool hf_sap_is_active(const hf_queue *queue);

/* A walk over the destinations of one kind, by name and in slices. */
typedef struct hf_sap_tour hf_sap_tour;
struct hf_sap_tour {
    hf_sap_request *request;
    hf_kind kind;
    /* Returns false to pause, until hf_sap_tour_resume. */
    bool (*visit)(hf_sap_tour *tour, hf_queue *queue);
    void (*finished)(hf_sap_tour *tour); /* NULL to finish the request. */
    char after[HF_MAX_NAME_LENGTH + 1];  /* The next destination is the first after this. */
    hf_task task;
};

/* Also starts it. It goes on in the next turn. */
void hf_sap_tour_resume(hf_sap_tour *tour);
/* The release for a request's state that begins with a tour and owns nothing else. */
void hf_sap_tour_free(void *tour);

/* Answers with the rows that write makes of the queue of that name or, if it is absent, of all. */
bool hf_sap_read_queues(hf_sap_request *request, hf_bytes name,
                        void (*write)(hf_sap_request *request, const hf_queue *queue), hf_err *err);
