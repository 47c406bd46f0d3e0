// Package conformance pins the version of Beam whose integration tests the run script builds.
package conformance

import (
	// What the tests import, so that go mod tidy keeps it.
	_ "github.com/apache/beam/sdks/v2/go/test/integration"
	_ "github.com/apache/beam/sdks/v2/go/test/integration/primitives"
)
