package oauth

import "net/http"

// FetchThrough replaces the guarded transport, so that a test's own server can
// hold a metadata document.
func (s *Server) FetchThrough(transport http.RoundTripper) { s.documents.client.Transport = transport }
