# Writes each of RSpec's results to a file, in the lines that reporters.go reads.
# Adding a formatter would take the place of the default one, so this listens to what formatters are told.
module ExarchReporter
  # Results is the file of one run.
  class Results
    def initialize(directory)
      name = "#{(Time.now.to_f * 1e6).to_i}-#{Process.pid}.jsonl"
      @file = File.open(File.join(directory, name), 'ab')
      @file.sync = true
      @process = Process.pid
      @root = Dir.pwd
      @left = 0
      write(runner: 'rspec')
    end

    def hear(event, notification)
      case event
      when :start then @left = notification.count
      when :example_finished then write_example(notification.example)
      when :close then close
      end
    end

    def write_error(error, context)
      gap = context.to_s.include?('while loading') ? 'not_loaded' : 'unexplained'
      write(gap: gap, text: "#{context}\n#{error.class}: #{error.message}")
    end

    private

    def write_example(example)
      @left -= 1
      result = example.execution_result
      # RSpec calls an example passed when an exit cuts it short.
      return write(gap: 'ended_early', text: "#{example.full_description} exited") if $!.is_a?(SystemExit)

      outcome = { passed: 'passed', failed: 'failed' }.fetch(result.status, 'skipped')
      error = result.exception
      file = File.expand_path(example.metadata[:rerun_file_path] || example.file_path, @root)
      text = error ? "#{error.class}: #{error.message}\n#{example.location}" : ''
      write(file: file, name: example.full_description, outcome: outcome, text: text)
    end

    def close
      write(gap: 'ended_early', text: "#{@left} of the examples did not run") if @left > 0
      write(end: true)
    end

    # Loading the json library here could pick another version than the one that the project's Gemfile names.
    def write(line)
      fields = line.map { |key, value| "#{quote(key)}:#{value == true ? value : quote(value)}" }
      @file.write("{#{fields.join(',')}}\n") if Process.pid == @process
    end

    def quote(value)
      text = value.to_s.dup.force_encoding('UTF-8').scrub
      '"' + text.gsub(/["\\\x00-\x1f]/) { |character| format('\\u%04x', character.ord) } + '"'
    end
  end

  directory = ENV.delete('EXARCH_TEST_REPORTS')
  RESULTS = directory && File.writable?(directory) && Results.new(directory)

  def notify(event, notification)
    RESULTS.hear(event, notification)
    super
  end

  def notify_non_example_exception(error, context)
    RESULTS.write_error(error, context)
    super
  end

  RSpec::Core::Reporter.prepend(self) if RESULTS
end
