// Wordcount counts the words in text files. It is an ordinary Beam pipeline, and only its flags name Fresnel.
// With "fresnel serve" running:
//
//	go run . --input ../../LICENSE --output /tmp/counts \
//		--runner=universal --endpoint=localhost:8099 --environment_type=LOOPBACK
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"regexp"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/textio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/transforms/stats"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/x/beamx"
)

var (
	input  = flag.String("input", "", "The files to read, as a glob.")
	output = flag.String("output", "", "The file to write.")

	wordPattern = regexp.MustCompile(`\pL+`)
)

func init() {
	register.Function2x0(splitWords)
	register.Function2x1(formatCount)
	register.Emitter1[string]()
}

func splitWords(line string, emit func(string)) {
	for _, word := range wordPattern.FindAllString(line, -1) {
		emit(word)
	}
}

func formatCount(word string, count int) string {
	return fmt.Sprintf("%s: %d", word, count)
}

func main() {
	flag.Parse()
	beam.Init()
	if *input == "" || *output == "" {
		log.Fatal("--input and --output are required")
	}

	p, s := beam.NewPipelineWithRoot()
	words := beam.ParDo(s, splitWords, textio.Read(s, *input))
	textio.Write(s, *output, beam.ParDo(s, formatCount, stats.Count(s, words)))

	if err := beamx.Run(context.Background(), p); err != nil {
		log.Fatal(err)
	}
}
