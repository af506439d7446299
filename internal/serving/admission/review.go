package admission

import (
	"bytes"
	"encoding/json"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"evenkeel.dev/evenkeel/internal/quickjson"
)

// maxReview has room for two objects of the 3 MiB that the API server accepts.
const maxReview = 7 << 20

// reviewer serves a webhook. admission.Webhook could, but takes longer to decode a review than most handlers take to answer it.
func reviewer(handle admission.HandlerFunc) http.HandlerFunc {
	webhook := &admission.Webhook{Handler: handle} // It recovers from a panic, and completes the response.
	return func(w http.ResponseWriter, r *http.Request) {
		var body bytes.Buffer
		var review admissionv1.AdmissionReview
		if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxReview)); err != nil ||
			r.Header.Get("Content-Type") != "application/json" || quickjson.Unmarshal(body.Bytes(), &review) != nil || review.Request == nil {
			http.Error(w, "send an AdmissionReview of at most 7 MiB, as application/json", http.StatusBadRequest)
			return
		}
		response := webhook.Handle(r.Context(), admission.Request{AdmissionRequest: *review.Request})
		w.Header().Set("Content-Type", "application/json")
		// It fails only if the API server has given up.
		_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: &response.AdmissionResponse})
	}
}
